// NVRTC's calls that mote makes. PRELUDE and DRIVER are the paths of prelude.h and of the stand-in driver.

#include <nvrtc.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>

#include "machine.h"

struct _nvrtcProgram {
  std::string source, log, image;
};

namespace {

constexpr int architectures[] = {75, 80, 86, 90};

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

#define ANSWER(pointer, value) return *(pointer) = (value), NVRTC_SUCCESS

// No real NVRTC has this minor version, so the two never share cached kernels.
nvrtcResult nvrtcVersion(int* major, int* minor) { *minor = 99; ANSWER(major, setting("STAND_IN_NVRTC", 12)); }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { ANSWER(count, std::size(architectures)); }
nvrtcResult nvrtcGetSupportedArchs(int* list) { return memcpy(list, architectures, sizeof architectures), NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* p, const char* source, const char*, int, const char* const*, const char* const*) {
  ANSWER(p, new _nvrtcProgram{source});
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* p) { delete *p; ANSWER(p, nullptr); }

nvrtcResult nvrtcCompileProgram(nvrtcProgram p, int count, const char* const* options) {
  int architecture = 0;
  for (int i = 0; i < count; i++) sscanf(options[i], "-arch=sm_%d", &architecture);
  std::smatch entry;
  char folder[] = "/tmp/stand-in-XXXXXX";
  if (!std::regex_search(p->source, entry, std::regex(R"(__launch_bounds__\((\d+), \d+\) (\w+)\()")) || !mkdtemp(folder)) return NVRTC_ERROR_INVALID_INPUT;
  const std::string at = std::string(folder) + "/";
  std::ofstream(at + "kernel.cpp") << p->source << "extern \"C\" const unsigned standInFacts[] = {standInCount(" << entry[2] << "), " << entry[1] << ", "
                                   << architecture << "};\n";
  const int status = system(("cd " + at + " && g++ -std=c++17 -O1 -pipe -shared -fPIC -nostdlib -fno-exceptions -fno-strict-aliasing -fno-gnu-unique" +
                             " -fvisibility-inlines-hidden -fsanitize=thread,alignment --param tsan-instrument-func-entry-exit=0 -D__CUDA_ARCH__=" +
                             std::to_string(10 * architecture) + " -include '" PRELUDE "' kernel.cpp '" DRIVER "' -o kernel.so 2>log")
                                .c_str());
  const std::string library = contents(at + "kernel.so");
  const int64_t size = library.size();
  p->log = contents(at + "log"), p->image = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
  std::filesystem::remove_all(folder);
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { ANSWER(size, p->log.size() + 1); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* log) { return strcpy(log, p->log.c_str()), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { ANSWER(size, p->image.size()); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* image) { return p->image.copy(image, p->image.size()), NVRTC_SUCCESS; }
