#pragma once

#include <utility>

namespace bobbin::detail {

/// The links of a T in an IntrusiveList<T>. T derives from it, and is in at most one such list.
template <class T>
class ListNode {
  template <class>
  friend class IntrusiveList;

  T* previous_ = nullptr;
  T* next_ = nullptr;
};

/// A doubly linked list that neither allocates nor owns. All zeroes is an empty list.
template <class T>
class IntrusiveList {
 public:
  class Iterator {
   public:
    explicit Iterator(T* item) noexcept : item_(item) {}
    T& operator*() const noexcept { return *item_; }
    Iterator& operator++() noexcept {
      item_ = next(*item_);
      return *this;
    }
    bool operator==(const Iterator&) const noexcept = default;

   private:
    T* item_;
  };

  constexpr IntrusiveList() noexcept = default;
  IntrusiveList(IntrusiveList&& other) noexcept
      : front_(std::exchange(other.front_, nullptr)), back_(std::exchange(other.back_, nullptr)) {}
  IntrusiveList& operator=(IntrusiveList&& other) noexcept {
    front_ = std::exchange(other.front_, nullptr);
    back_ = std::exchange(other.back_, nullptr);
    return *this;
  }
  ~IntrusiveList() = default;

  [[nodiscard]] bool empty() const noexcept { return front_ == nullptr; }
  [[nodiscard]] T* front() const noexcept { return front_; }
  [[nodiscard]] T* back() const noexcept { return back_; }
  [[nodiscard]] static T* next(T& item) noexcept { return links(item).next_; }
  [[nodiscard]] static T* previous(T& item) noexcept { return links(item).previous_; }
  [[nodiscard]] Iterator begin() const noexcept { return Iterator(front_); }
  [[nodiscard]] Iterator end() const noexcept { return Iterator(nullptr); }

  void push_back(T& item) noexcept { link(item, back_, nullptr); }
  void push_front(T& item) noexcept { link(item, nullptr, front_); }

  /// `item` must be in this list.
  void remove(T& item) noexcept {
    ListNode<T>& node = links(item);
    (node.previous_ != nullptr ? links(*node.previous_).next_ : front_) = node.next_;
    (node.next_ != nullptr ? links(*node.next_).previous_ : back_) = node.previous_;
    node.previous_ = nullptr;
  }

  /// `item` must be in this list or in none.
  [[nodiscard]] bool contains(T& item) const noexcept { return front_ == &item || links(item).previous_ != nullptr; }

  /// Null if the list is empty.
  T* pop_front() noexcept {
    T* item = front_;
    if (item == nullptr) return nullptr;
    front_ = links(*item).next_;
    (front_ != nullptr ? links(*front_).previous_ : back_) = nullptr;
    return item;
  }

 private:
  static ListNode<T>& links(T& item) noexcept { return item; }

  void link(T& item, T* previous, T* next) noexcept {
    links(item).previous_ = previous;
    links(item).next_ = next;
    (previous != nullptr ? links(*previous).next_ : front_) = &item;
    (next != nullptr ? links(*next).previous_ : back_) = &item;
  }

  T* front_ = nullptr;
  T* back_ = nullptr;
};

}  // namespace bobbin::detail
