// PTX as a list of statements on numbered registers.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;
using s32 = int32_t;
using s64 = int64_t;

// Fault is what a card would refuse, or would get wrong without a word.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

// fail keeps the making of a message out of a hot loop.
[[noreturn, gnu::cold]] inline void fail(const char* what) { throw Fault(what); }

// As on Hopper, the first kilobyte of shared memory is the driver's.
constexpr u32 FirstShared = 1024;

// Type is a suffix such as u32 or f64.
struct Type {
  char kind;  // b, u, s or f
  u32 bits;

  u64 mask() const { return ~u64(0) >> (64 - bits); }
  // extend widens a value to 64 bits. What a register holds above its type means nothing.
  u64 extend(u64 x) const {
    const u64 sign = u64(kind == 's') << (bits - 1);
    return ((x & mask()) ^ sign) - sign;
  }
};

// Operand is one register, those of a vector, or the base of an address. Constants have registers too.
struct Operand {
  std::vector<int> registers;
  s64 offset = 0;  // of an address, or the value of a constant
  bool isAddress = false;
};

struct Statement {
  std::string opcode, name;            // such as ld.global.f32, and ld
  std::vector<std::string> modifiers;  // that decoding has not taken yet
  std::vector<Operand> operands;
  int guard = -1;
  bool negated = false;
  u32 target = 0;  // of a branch

  int operator[](size_t i) const { return operands.at(i).registers.at(0); }
  const std::vector<int>& vector(size_t i) const { return operands.at(i).registers; }

  bool take(const std::string& modifier);
  // choose takes one of some modifiers and returns its place among them, or -1.
  int choose(std::initializer_list<const char*> choices);
  void ignore(std::initializer_list<const char*> choices);
  // takeType takes the first type that is left.
  Type takeType();
};

struct Parameter {
  u32 at, bytes;
};

// Kernel is a module with one entry. No function may recur, so each has its own registers and local memory.
// Parameters lie in local memory. A call is a branch, after a move of the place to which `ret` will go.
struct Kernel {
  std::string name;
  int architecture = 0;
  u32 mostThreads = 1024;
  std::vector<Statement> statements;
  u32 entry = 0;
  int registers = 0;
  std::map<u64, int> constants;
  std::map<std::string, int> specials;  // such as %tid.x
  std::vector<Parameter> parameters;
  u32 localBytes = 0;
  u32 dynamicShared = FirstShared;  // its address, which follows the shared variables
  std::vector<std::vector<u8>> globals;
};

Kernel parse(const char* text);
