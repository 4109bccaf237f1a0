#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <bobbin/future/detail/gather.hpp>
#include <bobbin/future/future.hpp>

// Each takes a vector or a list of futures, and consumes them. Cancelling the result cancels them all. Once the result
// is decided, the inputs that are still pending are cancelled before its waiters wake. A failure that is not passed on
// goes to the uncaught handler, except under first_success().

namespace bobbin {
namespace detail {

template <class T>
std::vector<FutureBase*> addresses_of(std::vector<Future<T>>& futures) {
  std::vector<FutureBase*> addresses;
  addresses.reserve(futures.size());
  for (Future<T>& future : futures) addresses.push_back(&future);
  return addresses;
}

template <class... T>
std::array<FutureBase*, sizeof...(T)> addresses_of(Future<T>&... futures) {
  return {&futures...};
}

/// A future of what `take` gives for each input.
template <class Item, class T, class Take>
Future<std::vector<Item>> gather_vector(GatherRule rule, std::vector<Future<T>>& futures, Take take) {
  return Future<std::vector<Item>>(gather<std::vector<Item>>(rule, addresses_of(futures), [take](const Gather& all) {
    std::vector<Item> items;
    items.reserve(all.size());
    for (std::size_t index = 0; index < all.size(); ++index) items.push_back(take(all.input(index)));
    return items;
  }));
}

template <class... T, std::size_t... Index>
std::tuple<Result<T>...> take_results([[maybe_unused]] const Gather& all, std::index_sequence<Index...> /*unused*/) {
  return std::tuple<Result<T>...>(take_result<T>(all.input(Index))...);
}

template <class T, class... More>
struct CommonOrVariant
    : std::conditional<(std::is_same_v<T, More> && ...), T, std::variant<Element<T>, Element<More>...>> {};

/// The type that one of several futures gives: theirs if they agree, and otherwise a variant.
template <class... T>
using OneOf = typename CommonOrVariant<T...>::type;

template <class Chosen, std::size_t Index, class T>
Future<Chosen> as_alternative(Future<T>& future) {
  if constexpr (std::is_same_v<Chosen, T>) {
    return std::move(future);
  } else {
    return std::move(future).then_apply(
        [](auto&&... value) { return Chosen(std::in_place_index<Index>, std::forward<decltype(value)>(value)...); });
  }
}

template <std::size_t... Index, class... T>
Future<OneOf<T...>> gather_one(GatherRule rule, std::index_sequence<Index...> /*unused*/, Future<T>&... futures) {
  require_valid(addresses_of(futures...));
  std::array alike{as_alternative<OneOf<T...>, Index>(futures)...};
  return Future<OneOf<T...>>(gather(rule, addresses_of(alike[Index]...)));
}

}  // namespace detail

/// The values in the order of the inputs, or the first failure or cancellation as soon as there is one.
template <class T>
Future<std::vector<T>> all_of(std::vector<Future<T>> futures) {
  return detail::gather_vector<T>(detail::GatherRule::kAll, futures, detail::take_value<T>);
}

Future<void> all_of(std::vector<Future<void>> futures);

/// A void input gives a std::monostate.
template <class... T>
Future<std::tuple<detail::Element<T>...>> all_of(Future<T>... futures) {
  return Future<std::tuple<detail::Element<T>...>>(detail::gather_tuple<T...>(detail::addresses_of(futures...)));
}

/// Every outcome, in the order of the inputs, once all have settled.
template <class T>
Future<std::vector<Result<T>>> all_settled(std::vector<Future<T>> futures) {
  return detail::gather_vector<Result<T>>(detail::GatherRule::kAllSettled, futures, detail::take_result<T>);
}

template <class... T>
Future<std::tuple<Result<T>...>> all_settled(Future<T>... futures) {
  using Results = std::tuple<Result<T>...>;
  const auto collect = [](const detail::Gather& all) {
    return detail::take_results<T...>(all, std::index_sequence_for<T...>());
  };
  return Future<Results>(
      detail::gather<Results>(detail::GatherRule::kAllSettled, detail::addresses_of(futures...), collect));
}

/// The first outcome of any kind. If several inputs have already settled, the leftmost wins.
/// Throws std::invalid_argument for no inputs.
template <class T>
Future<T> any_of(std::vector<Future<T>> futures) {
  return Future<T>(detail::gather(detail::GatherRule::kAny, detail::addresses_of(futures)));
}

/// Inputs of different types give a variant, whose index is the winner's position.
template <class T, class... More>
Future<detail::OneOf<T, More...>> any_of(Future<T> first, Future<More>... more) {
  return detail::gather_one(detail::GatherRule::kAny, std::index_sequence_for<T, More...>(), first, more...);
}

/// The first value, or the last failure if no input succeeds. Throws std::invalid_argument for no inputs.
template <class T>
Future<T> first_success(std::vector<Future<T>> futures) {
  return Future<T>(detail::gather(detail::GatherRule::kFirstSuccess, detail::addresses_of(futures)));
}

template <class T, class... More>
Future<detail::OneOf<T, More...>> first_success(Future<T> first, Future<More>... more) {
  return detail::gather_one(detail::GatherRule::kFirstSuccess, std::index_sequence_for<T, More...>(), first, more...);
}

}  // namespace bobbin
