#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace bobbin::detail {

/// Chooses a similar number of items from each class of a list that is walked repeatedly, so that ten threads at a lock
/// are seen among 100,000 that sleep. From each run of items of a class it picks one at random, weighted by the run's
/// length. So the weights add up to the true count on average, wherever in the list the items are.
class StratifiedSample {
 public:
  StratifiedSample(std::size_t classes, std::uint32_t seed) : strata_(classes), random_(seed) {}

  /// Each class is expected to be as large as in the last walk.
  void begin_walk() noexcept {
    std::size_t total = 0;
    for (Stratum& stratum : strata_) {
      total += stratum.seen;
      stratum = {.expected = stratum.seen};
    }
    per_class_ = std::clamp(total / kStepsPerChoice, kFewestPerClass, kMostPerClass);
  }

  /// How many items the next item of `item_class` represents, or 0 if it is not chosen.
  [[nodiscard]] std::size_t weight_of_next(std::size_t item_class) noexcept {
    Stratum& stratum = strata_[item_class];
    if (stratum.seen == stratum.end_of_run) {
      stratum.run = 1 + (std::max(stratum.expected, stratum.seen) / per_class_);
      stratum.chosen = stratum.seen + (random_() % stratum.run);
      stratum.end_of_run += stratum.run;
    }
    return stratum.seen++ == stratum.chosen ? stratum.run : 0;
  }

 private:
  // A long walk costs so much by itself that more can be chosen.
  static constexpr std::size_t kStepsPerChoice = 256;
  static constexpr std::size_t kFewestPerClass = 16;
  static constexpr std::size_t kMostPerClass = 512;

  struct Stratum {
    std::size_t expected = 0;
    std::size_t seen = 0;
    std::size_t run = 0;
    std::size_t chosen = 0;
    std::size_t end_of_run = 0;
  };

  std::vector<Stratum> strata_;
  std::minstd_rand random_;
  std::size_t per_class_ = kFewestPerClass;
};

}  // namespace bobbin::detail
