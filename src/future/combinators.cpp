#include <bobbin/future/combinators.hpp>

namespace bobbin {

Future<void> all_of(std::vector<Future<void>> futures) {
  return Future<void>(
      detail::gather<void>(detail::GatherRule::kAll, detail::addresses_of(futures), [](const detail::Gather&) {}));
}

}  // namespace bobbin
