// Passes NVRTC's calls to the real one, but stops at PTX, which it hands over in place of machine code.
// The real one is MOTE_REAL_NVRTC, or else REAL_NVRTC.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdio>
#include <filesystem>

#include "machine.h"

namespace {

void* openReal() {
  const char* named = getenv("MOTE_REAL_NVRTC");
  const std::filesystem::path path = named && *named ? named : REAL_NVRTC;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) fprintf(stderr, "%s\n", dlerror()), exit(1);
  // NVRTC opens its built-ins by name, which fails where pip put them.
  int major, minor;
  reinterpret_cast<decltype(&nvrtcVersion)>(dlsym(library, "nvrtcVersion"))(&major, &minor);
  dlopen((path.parent_path() / ("libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor))).c_str(), RTLD_LAZY);
  return library;
}

void* real(const char* name) {
  static void* library = openReal();
  return dlsym(library, name);
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&function)>(real(#function))

// No real NVRTC has such a minor version, so the two never share cached kernels.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  const nvrtcResult result = REAL(nvrtcVersion)(major, minor);
  *minor += 100 * *major;
  *major = setting("STAND_IN_NVRTC", 12);
  return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram p, int count, const char* const* options) {
  const std::string machineCode = "-arch=sm_";
  std::vector<std::string> changed(options, options + count);
  std::vector<const char*> list;
  for (std::string& option : changed) {
    if (option.rfind(machineCode, 0) == 0) option.replace(0, machineCode.size(), "-arch=compute_");
    list.push_back(option.c_str());
  }
  return REAL(nvrtcCompileProgram)(p, count, list.data());
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return REAL(nvrtcGetPTXSize)(p, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* image) { return REAL(nvrtcGetPTX)(p, image); }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return REAL(nvrtcGetNumSupportedArchs)(count); }
nvrtcResult nvrtcGetSupportedArchs(int* list) { return REAL(nvrtcGetSupportedArchs)(list); }
nvrtcResult nvrtcCreateProgram(nvrtcProgram* p, const char* source, const char* name, int count, const char* const* headers, const char* const* names) {
  return REAL(nvrtcCreateProgram)(p, source, name, count, headers, names);
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* p) { return REAL(nvrtcDestroyProgram)(p); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return REAL(nvrtcGetProgramLogSize)(p, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* log) { return REAL(nvrtcGetProgramLog)(p, log); }
