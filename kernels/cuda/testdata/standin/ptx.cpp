// Reads the PTX that NVRTC writes.

#include "ptx.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

bool Statement::take(const std::string& modifier) {
  const auto found = std::find(modifiers.begin(), modifiers.end(), modifier);
  if (found == modifiers.end()) return false;
  modifiers.erase(found);
  return true;
}

int Statement::choose(std::initializer_list<const char*> choices) {
  for (auto& choice : choices) {
    if (take(choice)) return &choice - choices.begin();
  }
  return -1;
}

void Statement::ignore(std::initializer_list<const char*> choices) {
  while (choose(choices) >= 0) continue;
}

Type Statement::takeType() {
  if (take("pred")) return {'b', 1};
  for (const std::string& m : modifiers) {
    const std::string bits = m.substr(1);
    if (strchr("busf", m[0]) && (bits == "8" || bits == "16" || bits == "32" || bits == "64") && m != "f16") {
      const Type type{m[0], u32(stoi(bits))};
      take(m);
      return type;
    }
  }
  throw Fault("unknown instruction " + opcode);
}

namespace {

bool inWord(char c) { return isalnum(c) || (c && strchr("_$%.", c)); }

std::vector<std::string> tokenise(const char* at) {
  std::vector<std::string> tokens;
  while (*at) {
    const char* start = at++;
    if (isspace(*start)) continue;
    if (*start == '/' && *at == '/') {
      at += strcspn(at, "\n");
      continue;
    }
    while (inWord(*start) && (inWord(*at) || !strncmp(at, "::", 2))) at += *at == ':' ? 2 : 1;
    tokens.emplace_back(start, at);
  }
  return tokens;
}

Statement statementOf(const std::string& opcode, std::vector<Operand> operands = {}) {
  Statement s{opcode, opcode.substr(0, opcode.find('.')), {}, operands};
  for (size_t dot = s.name.size(); dot < opcode.size(); dot += 1 + s.modifiers.back().size()) {
    s.modifiers.push_back(opcode.substr(dot + 1, opcode.find('.', dot + 1) - dot - 1));
  }
  return s;
}

u32 roundUp(u32 n, u32 unit) { return (n + unit - 1) / unit * unit; }

class Parser {
 public:
  explicit Parser(const char* text) : tokens(tokenise(text)) {}

  Kernel module() {
    while (at < tokens.size()) {
      if (accept(".version") || accept(".address_size")) next();
      else if (accept(".target")) kernel.architecture = stoi(next().substr(strlen("sm_")));
      else if (accept(".visible") || accept(".extern") || accept(".weak")) continue;
      else if (peek() == ".entry" || peek() == ".func") function();
      else variable(), expect(";");
    }
    for (const auto& [statement, scope, label] : branches) {
      const int* target = find(scope, label);
      if (!target) throw Fault("a branch or call to " + label + ", which is not in the module");
      kernel.statements[statement].target = *target;
    }
    placeDynamicShared();
    return std::move(kernel);
  }

 private:
  // Scope gives the register of a name, which for a variable holds its address, or the statement of a label.
  struct Scope {
    int outer;
    std::unordered_map<std::string, int> names;
  };
  struct Branch {
    size_t statement;
    int scope;
    std::string label;
  };
  struct Function {
    int scope, returnTo;
    std::vector<Parameter> results, parameters;
  };

  const std::vector<std::string> tokens;
  size_t at = 0;
  Kernel kernel;
  std::vector<Scope> scopes{{-1, {}}};
  int scope = 0;
  std::vector<Branch> branches;
  std::map<std::string, Function> functions;
  const Function* current = nullptr;
  int dynamicShared = -1;  // the register of its address
  u32 dynamicAlignment = 1;

  const std::string& peek() const { return tokens.at(at); }
  const std::string& next() { return tokens.at(at++); }
  bool accept(const char* token) { return peek() == token && ++at; }
  void expect(const char* token) {
    if (!accept(token)) throw Fault("the PTX has " + peek() + " after " + tokens[at - 1] + ", in place of " + token);
  }
  void open() {
    scopes.push_back({scope, {}});
    scope = scopes.size() - 1;
  }
  const int* find(int in, const std::string& name) const {
    for (; in >= 0; in = scopes[in].outer) {
      if (auto found = scopes[in].names.find(name); found != scopes[in].names.end()) return &found->second;
    }
    return nullptr;
  }
  template <class Key> int registerOf(std::map<Key, int>& known, const Key& key) {
    const auto [place, added] = known.emplace(key, kernel.registers);
    kernel.registers += added;
    return place->second;
  }
  int constant(u64 value) { return registerOf(kernel.constants, value); }
  void emit(Statement s) { kernel.statements.push_back(std::move(s)); }

  u64 number() {
    if (accept("-")) return -number();
    const std::string& text = next();
    const bool isFloat = text.size() > 2 && strchr("fFdD", text[1]);
    if (!isdigit(text[0]) || text.find('.') != text.npos) throw Fault("the PTX has " + text + " in place of a number");
    return isFloat ? stoull(text.substr(2), nullptr, 16) : stoull(text, nullptr, 0);
  }

  // variable declares a name in any space but the registers', and returns where it lies.
  Parameter variable() {
    const std::string space = next();
    u32 alignment = 1, size = 0;
    while (peek()[0] == '.') {
      const std::string& word = next();
      if (word == ".align") alignment = std::max<u32>(alignment, number());
      else if (isdigit(word.back())) size = stoi(word.substr(2)) / 8;
    }
    if (size == 0) throw Fault("unknown directive " + space);
    alignment = std::max(alignment, size);
    const std::string& name = next();
    u32 bytes = size;
    if (accept("[")) {
      bytes *= peek() == "]" ? 0 : number();
      expect("]");
    }
    if (space == ".global" || space == ".const") {
      scopes[scope].names[name] = constant(global(bytes, size));
      return {};
    }
    if (space == ".shared" && bytes == 0) {
      if (dynamicShared < 0) dynamicShared = kernel.registers++;
      dynamicAlignment = std::max(dynamicAlignment, alignment);
      scopes[scope].names[name] = dynamicShared;
      return {};
    }
    u32& end = space == ".shared" ? kernel.dynamicShared : kernel.localBytes;
    const Parameter place{roundUp(end, alignment), bytes};
    end = place.at + bytes;
    scopes[scope].names[name] = constant(place.at);
    return place;
  }

  u64 global(u32 bytes, u32 size) {
    auto& memory = kernel.globals.emplace_back(bytes);
    if (accept("=")) {
      const bool isList = accept("{");
      for (u32 filled = 0; filled < bytes && (filled == 0 || accept(",")); filled += size) {
        const u64 value = number();
        memcpy(&memory[filled], &value, size);
      }
      if (isList) expect("}");
    }
    return u64(memory.data());
  }

  void placeDynamicShared() {
    kernel.dynamicShared = roundUp(kernel.dynamicShared, dynamicAlignment);
    const int address = constant(kernel.dynamicShared);
    for (auto& s : kernel.statements) {
      for (auto& operand : s.operands) std::replace(operand.registers.begin(), operand.registers.end(), dynamicShared, address);
    }
  }

  std::vector<Parameter> parameters() {
    std::vector<Parameter> list;
    if (!accept("(")) return list;
    while (!accept(")")) list.push_back(variable()), accept(",");
    return list;
  }

  void function() {
    const bool isEntry = next() == ".entry";
    open();
    Function declared{scope, isEntry ? -1 : kernel.registers++, parameters()};
    const std::string& name = next();
    declared.parameters = parameters();
    // Callers may have seen a prototype, whose parameters are then the ones that count.
    current = &functions.emplace(name, declared).first->second;
    scope = current->scope;
    while (peek() != "{" && peek() != ";") {
      const std::string& directive = next();
      if (directive == ".maxntid" || directive == ".reqntid") kernel.mostThreads = number();
      else if (directive.find("cluster") != directive.npos) throw Fault("unknown directive " + directive);
    }
    if (isEntry) kernel.name = name, kernel.entry = kernel.statements.size(), kernel.parameters = current->parameters;
    if (!accept(";")) {
      scopes[0].names[name] = kernel.statements.size();
      block();
      emit(statementOf("trap"));
    }
    scope = 0;
  }

  void block() {
    expect("{");
    open();
    while (!accept("}")) {
      if (peek() == "{") {
        block();
      } else if (tokens.at(at + 1) == ":") {
        scopes[scope].names[next()] = kernel.statements.size();
        next();
      } else {
        if (accept(".reg")) registers();
        else if (accept(".pragma")) while (peek() != ";") next();
        else if (peek()[0] == '.') variable();
        else statement();
        expect(";");
      }
    }
    scope = scopes[scope].outer;
  }

  void registers() {
    while (peek()[0] == '.') next();
    do {
      const std::string& name = next();
      if (!accept("<")) {
        scopes[scope].names[name] = kernel.registers++;
        continue;
      }
      for (u64 i = number(); i-- > 0;) scopes[scope].names[name + std::to_string(i)] = kernel.registers++;
      expect(">");
    } while (accept(","));
  }

  int value() {
    if (peek() == "-" || isdigit(peek()[0])) return constant(number());
    if (accept("WARP_SZ")) return constant(32);
    if (accept("_")) return kernel.registers++;
    if (accept("!")) {
      const int opposite = kernel.registers++;
      emit(statementOf("not.pred", {{{opposite}}, {{value()}}}));
      return opposite;
    }
    const std::string& name = next();
    const int* known = find(scope, name);
    return known ? *known : registerOf(kernel.specials, name);
  }

  // operand flattens an address with coordinates, such as [map, {x, y}], into one list.
  Operand operand() {
    Operand o;
    if (accept("[")) {
      o = {{value()}, 0, true};
      if (accept("+")) o.offset = number();
      if (accept(",")) for (int coordinate : operand().registers) o.registers.push_back(coordinate);
      expect("]");
    } else if (accept("{") || accept("(")) {
      while (!accept("}") && !accept(")")) o.registers.push_back(value()), accept(",");
    } else if (peek() == "-" || isdigit(peek()[0])) {
      o.offset = number();
      o.registers = {constant(o.offset)};
    } else {
      do o.registers.push_back(value());
      while (accept("|"));
    }
    return o;
  }

  void statement() {
    const bool guarded = accept("@"), negated = guarded && accept("!");
    const int guard = guarded ? value() : -1;
    Statement s = statementOf(next());
    if (s.name == "call" && !guarded) return call();
    if (s.name == "ret" && current->returnTo >= 0) s.operands = {{{current->returnTo}}};
    if (s.name == "bra") branches.push_back({kernel.statements.size(), scope, next()});
    while (peek() != ";") s.operands.push_back(operand()), accept(",");
    s.guard = guard, s.negated = negated;
    emit(std::move(s));
  }

  void call() {
    Operand results, arguments;
    if (peek() == "(") results = operand(), expect(",");
    const std::string& name = next();
    if (accept(",")) arguments = operand();
    if (!functions.count(name)) throw Fault("a call through a pointer");
    const Function& callee = functions[name];
    for (size_t i = 0; i < arguments.registers.size(); i++) {
      copy(constant(callee.parameters.at(i).at), arguments.registers[i], callee.parameters[i].bytes);
    }
    emit(statementOf("mov.u32", {{{callee.returnTo}}, {{constant(kernel.statements.size() + 2)}}}));
    branches.push_back({kernel.statements.size(), 0, name});
    emit(statementOf("bra"));
    for (size_t i = 0; i < results.registers.size(); i++) {
      copy(results.registers[i], constant(callee.results.at(i).at), callee.results[i].bytes);
    }
  }

  void copy(int to, int from, u32 bytes) {
    const u32 unit = bytes % 4 == 0 ? 4 : 1;
    const std::string type = ".param.b" + std::to_string(8 * unit);
    for (u32 offset = 0; offset < bytes; offset += unit) {
      const Operand word{{kernel.registers++}};
      emit(statementOf("ld" + type, {word, {{from}, offset, true}}));
      emit(statementOf("st" + type, {{{to}, offset, true}, word}));
    }
  }
};

// Life is the statements that first and last name a register.
struct Life {
  int first = -1, last = -1;
  bool brief = false;  // it is written before it is read, and no branch comes or goes while it lives
};

std::vector<Life> lives(const Kernel& kernel) {
  std::vector<bool> isTarget(kernel.statements.size() + 1);
  for (const auto& s : kernel.statements) isTarget[s.target] = true;
  std::vector<Life> all(kernel.registers);
  int runStart = 0;
  for (int i = 0; i < int(kernel.statements.size()); i++) {
    const Statement& s = kernel.statements[i];
    const auto name = [&](int r, bool written) {
      if (all[r].first < 0) all[r] = {i, i, written};
      all[r].last = i;
      all[r].brief &= all[r].first >= runStart;
    };
    if (isTarget[i]) runStart = i;
    if (s.guard >= 0) name(s.guard, false);
    for (size_t o = s.operands.size(); o-- > 0;) {
      for (int r : s.vector(o)) name(r, o == 0 && s.guard < 0 && !s.operands[0].isAddress && s.name != "wgmma");
    }
    if (s.name == "bra") runStart = i + 1;
  }
  for (const auto& [_, r] : kernel.constants) all[r].brief = false;
  for (const auto& [_, r] : kernel.specials) all[r].brief = false;
  return all;
}

// shareRegisters lets brief values take turns in a few registers. NVRTC gives each its own, which no cache would hold.
void shareRegisters(Kernel& kernel) {
  const std::vector<Life> all = lives(kernel);
  std::vector<int> renamed(kernel.registers, -1), spare;
  kernel.registers = 0;
  for (size_t r = 0; r < all.size(); r++) {
    if (!all[r].brief && all[r].first >= 0) renamed[r] = kernel.registers++;
  }
  const int unused = kernel.registers++;
  for (auto& [_, r] : kernel.constants) r = renamed[r] < 0 ? unused : renamed[r];
  for (auto& [_, r] : kernel.specials) r = renamed[r];
  for (int i = 0; i < int(kernel.statements.size()); i++) {
    std::vector<int> ended;
    const auto rename = [&](int& r) {
      if (renamed[r] < 0 && spare.empty()) spare.push_back(kernel.registers++);
      if (renamed[r] < 0) renamed[r] = spare.back(), spare.pop_back();
      if (all[r].brief && all[r].last == i && !std::count(ended.begin(), ended.end(), renamed[r])) ended.push_back(renamed[r]);
      r = renamed[r];
    };
    Statement& s = kernel.statements[i];
    if (s.guard >= 0) rename(s.guard);
    for (auto& operand : s.operands) std::for_each(operand.registers.begin(), operand.registers.end(), rename);
    spare.insert(spare.end(), ended.begin(), ended.end());
  }
}

}  // namespace

Kernel parse(const char* text) {
  Kernel kernel = Parser(text).module();
  shareRegisters(kernel);
  return kernel;
}
