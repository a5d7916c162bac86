#include "tools/nanwatch/report/ranks.h"

#include <algorithm>

namespace nanwatch::logs {

void Ranks::add(int64_t first, int64_t last) {
  const auto begin = std::ranges::lower_bound(runs_, first - 1, {}, &Run::last);
  auto end = begin;
  for (; end != runs_.end() && end->first <= last + 1; ++end) {
    first = std::min(first, end->first);
    last = std::max(last, end->last);
  }
  runs_.insert(runs_.erase(begin, end), {first, last});
}

void Ranks::add(const Ranks& other) {
  for (const Run& run : other.runs_) add(run.first, run.last);
}

bool Ranks::contains(int rank) const {
  const auto run = std::ranges::lower_bound(runs_, rank, {}, &Run::last);
  return run != runs_.end() && run->first <= rank;
}

Ranks Ranks::without(const Ranks& other) const {
  Ranks rest;
  for (auto [first, last] : runs_) {
    for (auto hole = std::ranges::lower_bound(other.runs_, first, {}, &Run::last);
         hole != other.runs_.end() && hole->first <= last; ++hole) {
      if (first < hole->first) rest.add(first, hole->first - 1);
      first = hole->last + 1;
    }
    if (first <= last) rest.add(first, last);
  }
  return rest;
}

Ranks Ranks::gaps() const {
  Ranks all;
  if (!empty()) all.add(0, runs_.back().last);
  return all.without(*this);
}

uint64_t Ranks::size() const {
  uint64_t size = 0;
  for (const Run& run : runs_) size += run.last - run.first + 1;
  return size;
}

std::string Ranks::text() const {
  constexpr size_t kRunsShown = 8;
  std::string text = size() == 1 ? "rank " : "ranks ";
  for (size_t i = 0; i < std::min(kRunsShown, runs_.size()); ++i) {
    text += (i == 0 ? "" : ", ") + std::to_string(runs_[i].first);
    if (runs_[i].last > runs_[i].first) text += "-" + std::to_string(runs_[i].last);
  }
  return runs_.size() > kRunsShown ? text + ", ... (" + std::to_string(size()) + " in all)" : text;
}

}  // namespace nanwatch::logs
