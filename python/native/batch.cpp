#include "tiepoint/estimate/batch.h"

#include <fmt/core.h>

#include "catalogue/estimators.h"
#include "results.h"

namespace tiepoint::python {
namespace {

/// Each of `calls` is a tuple of positional arguments and a dict of keywords. The result is an
/// estimate for each, or the message of its misuse.
template <class Entry>
nb::list run_many(const Entry& entry, const nb::list& calls, int threads) {
  struct Item {
    std::optional<CallArguments> arguments;
    typename Entry::Options options;
    std::optional<std::string> misuse;
  };
  std::vector<Item> items(calls.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    try {
      const auto keywords = nb::cast<nb::dict>(calls[i][1]);
      items[i].arguments.emplace(entry.signature, nb::cast<nb::tuple>(calls[i][0]), keywords);
      items[i].options = to_options<typename Entry::Options>(keywords);
    } catch (const std::invalid_argument& misuse) {
      items[i].misuse = misuse.what();
    } catch (const nb::builtin_exception& misuse) {
      items[i].misuse = misuse.what();
    }
  }
  const auto run = [&](const Item& item) {
    if (item.misuse) throw std::invalid_argument(*item.misuse);
    return entry.run(item.arguments->call(), item.options);
  };
  nb::list results;
  for (auto& outcome : released([&] { return find_many(items, run, threads); })) {
    results.append(outcome.estimate ? nb::cast(std::move(*outcome.estimate))
                                    : nb::cast(outcome.error));
  }
  return results;
}

}  // namespace

void bind_batch(nb::module_& module) {
  module.def("find_many",
             [module = nb::handle(module)](nb::handle find, const nb::list& calls, int threads) {
               std::optional<nb::list> results;
               catalogue::for_each([&](const auto& entry) {
                 if (find.is(module.attr(entry.signature.name)))
                   results = run_many(entry, calls, threads);
               });
               if (results) return *results;
               throw std::invalid_argument(fmt::format(
                   "find is {:.80}; give one of Tiepoint's own estimators, such as find_homography",
                   nb::repr(find).c_str()));
             });
}

}  // namespace tiepoint::python
