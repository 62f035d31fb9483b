// The work of streams and graphs, which runs as late as CUDA allows, so that a missing dependency shows.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

// Task is a launch, a copy or a graph. Its action is given the number of an order, as execute is.
struct Task {
  std::function<void(unsigned order)> action;
  std::vector<std::shared_ptr<Task>> after;
  uint64_t number;  // by the time at which it was made
  bool done = false;
};
using Tasks = std::vector<std::shared_ptr<Task>>;

inline std::shared_ptr<Task> newTask(std::function<void(unsigned)> action, Tasks after) {
  static uint64_t made;
  return std::make_shared<Task>(Task{action, after, made++});
}

inline bool allDone(const Tasks& tasks) {
  return std::all_of(tasks.begin(), tasks.end(), [](auto& task) { return task->done; });
}

// plan lists what is left of the goals and of what they wait for, in an order that CUDA allows.
// Of the tasks that are ready, order 0 takes the oldest, 1 the newest and 2 any, and so on by threes.
inline Tasks plan(Tasks goals, unsigned order) {
  std::map<uint64_t, std::shared_ptr<Task>> ready;
  std::map<Task*, size_t> waiting;
  std::map<Task*, Tasks> followers;
  while (!goals.empty()) {
    const auto task = goals.back();
    goals.pop_back();
    if (task->done || !waiting.emplace(task.get(), 0).second) continue;
    for (const auto& earlier : task->after) {
      if (earlier->done) continue;
      waiting[task.get()]++;
      followers[earlier.get()].push_back(task);
      goals.push_back(earlier);
    }
    if (waiting[task.get()] == 0) ready[task->number] = task;
  }
  Tasks list;
  std::mt19937 random(order);
  while (!ready.empty()) {
    const size_t choices[] = {0, ready.size() - 1, random() % ready.size()};
    list.push_back(ready.extract(std::next(ready.begin(), choices[order % 3])).mapped());
    for (const auto& follower : followers[list.back().get()]) {
      if (--waiting[follower.get()] == 0) ready[follower->number] = follower;
    }
  }
  return list;
}
