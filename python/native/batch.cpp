#include "tiepoint/estimate/batch.h"

#include <fmt/core.h>
#include <nanobind/stl/string.h>

#include <map>

#include "results.h"
#include "tiepoint/estimate/fundamental.h"
#include "tiepoint/estimate/homography.h"
#include "tiepoint/estimate/relative_pose.h"

namespace tiepoint::python {
namespace {

/// One pair's arguments, converted while the GIL is held. Each is taken out of the dict, and what
/// is left are options.
struct Call {
  Call(const nb::dict& arguments, bool calibrated)
      : a("a", take(arguments, "a"), 2),
        b("b", take(arguments, "b"), 2),
        given(take(arguments, "quality"), take(arguments, "size_a"), take(arguments, "size_b")) {
    if (calibrated) {
      camera_a = to_camera("K_a", take(arguments, "K_a"), take(arguments, "distortion_a"));
      camera_b = to_camera("K_b", take(arguments, "K_b"), take(arguments, "distortion_b"));
    }
    options = to_options<RansacOptions>(arguments);
  }

  Array a;
  Array b;
  HintArguments given;
  Camera camera_a;
  Camera camera_b;
  RansacOptions options;
};

template <class Estimator>
nb::list run(const nb::list& pairs, bool calibrated, int threads, Estimator estimate) {
  struct Item {
    std::optional<Call> call;
    std::string error = "a pair is (a, b), (a, b, K_a, K_b), a Matches, or a dict of arguments";
  };
  std::vector<Item> items(pairs.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    try {
      if (!pairs[i].is_none()) items[i].call.emplace(nb::cast<nb::dict>(pairs[i]), calibrated);
    } catch (const std::invalid_argument& misuse) {
      items[i].error = misuse.what();
    } catch (const nb::builtin_exception& misuse) {
      items[i].error = misuse.what();
    }
  }
  auto outcomes = released([&] {
    return find_many(
        items,
        [&](const Item& item) {
          if (!item.call) throw std::invalid_argument(item.error);
          return estimate(*item.call);
        },
        threads);
  });
  nb::list results;
  for (auto& outcome : outcomes) {
    results.append(outcome.estimate ? nb::cast(std::move(*outcome.estimate))
                                    : nb::cast(outcome.error));
  }
  return results;
}

nb::list find_many_by_name(std::string_view name, const nb::list& pairs, int threads) {
  if (name == "find_relative_pose") {
    return run(pairs, true, threads, [](const Call& c) {
      return find_relative_pose(c.a.points<2>(), c.b.points<2>(), c.camera_a, c.camera_b,
                                c.given.hints(), c.options);
    });
  }
  const std::map<std::string_view, decltype(&find_homography)> finders = {
      {"find_homography", find_homography},
      {"find_affine", find_affine},
      {"find_similarity", find_similarity},
      {"find_fundamental", find_fundamental}};
  if (!finders.contains(name)) {
    throw std::invalid_argument(fmt::format(
        "find is {}; give one of Tiepoint's two-view estimators, such as find_homography", name));
  }
  return run(pairs, false, threads, [find = finders.at(name)](const Call& c) {
    return find(c.a.points<2>(), c.b.points<2>(), c.given.hints(), c.options);
  });
}

}  // namespace

void bind_batch(nb::module_& module) { module.def("find_many", &find_many_by_name); }

}  // namespace tiepoint::python
