// Highway vectors that read like doubles, so that a formula is written once for both.
// Like every -inl.h file, this is included again for each Highway target. Only this one is reached
// by several paths, and so needs a guard.

#if defined(TIEPOINT_CORE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TIEPOINT_CORE_LANES_INL_H
#undef TIEPOINT_CORE_LANES_INL_H
#else
#define TIEPOINT_CORE_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::abs;
using std::sqrt;

/// As many values of `Scalar` as the target works on at once.
template <class Scalar>
struct Lanes {
  using Tag = hn::ScalableTag<Scalar>;
  static constexpr int kCount = static_cast<int>(hn::MaxLanes(Tag()));

  hn::Vec<Tag> raw;

  Lanes() = default;
  HWY_INLINE Lanes(hn::Vec<Tag> vector) : raw(vector) {}
  HWY_INLINE Lanes(double value) : raw(hn::Set(Tag(), static_cast<Scalar>(value))) {}

  static HWY_INLINE Lanes load(const Scalar* from) { return hn::LoadU(Tag(), from); }
  HWY_INLINE void store(Scalar* to) const { hn::StoreU(raw, Tag(), to); }
  HWY_INLINE Scalar sum() const { return hn::GetLane(hn::SumOfLanes(Tag(), raw)); }
};

/// The outcome of a comparison, lane by lane.
template <class Scalar>
struct Mask {
  using Tag = hn::ScalableTag<Scalar>;

  hn::Mask<Tag> raw;

  HWY_INLINE int count() const { return static_cast<int>(hn::CountTrue(Tag(), raw)); }
  HWY_INLINE bool any() const { return !hn::AllFalse(Tag(), raw); }
  HWY_INLINE Mask operator&(Mask other) const { return {hn::And(raw, other.raw)}; }
  HWY_INLINE Mask operator|(Mask other) const { return {hn::Or(raw, other.raw)}; }
  HWY_INLINE Mask operator^(Mask other) const { return {hn::Xor(raw, other.raw)}; }
  HWY_INLINE Mask operator!() const { return {hn::Not(raw)}; }
};

#define TIEPOINT_LANEWISE(Result, function, operation)    \
  template <class S>                                      \
  HWY_INLINE Result<S> function(Lanes<S> a, Lanes<S> b) { \
    return {hn::operation(a.raw, b.raw)};                 \
  }                                                       \
  template <class S>                                      \
  HWY_INLINE Result<S> function(Lanes<S> a, double b) {   \
    return function(a, Lanes<S>(b));                      \
  }                                                       \
  template <class S>                                      \
  HWY_INLINE Result<S> function(double a, Lanes<S> b) {   \
    return function(Lanes<S>(a), b);                      \
  }
TIEPOINT_LANEWISE(Lanes, operator+, Add)
TIEPOINT_LANEWISE(Lanes, operator-, Sub)
TIEPOINT_LANEWISE(Lanes, operator*, Mul)
TIEPOINT_LANEWISE(Lanes, operator/, Div)
TIEPOINT_LANEWISE(Lanes, min, Min)
TIEPOINT_LANEWISE(Lanes, max, Max)
TIEPOINT_LANEWISE(Mask, operator<, Lt)
TIEPOINT_LANEWISE(Mask, operator<=, Le)
TIEPOINT_LANEWISE(Mask, operator>, Gt)
#undef TIEPOINT_LANEWISE

template <class S>
HWY_INLINE Lanes<S> operator-(Lanes<S> a) {
  return hn::Neg(a.raw);
}
template <class S>
HWY_INLINE void operator+=(Lanes<S>& a, std::type_identity_t<Lanes<S>> b) {
  a = a + b;
}
template <class S>
HWY_INLINE void operator-=(Lanes<S>& a, std::type_identity_t<Lanes<S>> b) {
  a = a - b;
}
template <class S>
HWY_INLINE Lanes<S> abs(Lanes<S> a) {
  return hn::Abs(a.raw);
}
template <class S>
HWY_INLINE Lanes<S> sqrt(Lanes<S> a) {
  return hn::Sqrt(a.raw);
}

template <class S>
HWY_INLINE Lanes<S> select(Mask<S> condition, std::type_identity_t<Lanes<S>> yes,
                           std::type_identity_t<Lanes<S>> no) {
  return hn::IfThenElse(condition.raw, yes.raw, no.raw);
}
template <class T>
HWY_INLINE T select(bool condition, const T& yes, const T& no) {
  return condition ? yes : no;
}

/// The value where it is positive, and NaN elsewhere.
template <class T>
HWY_INLINE T if_positive(const T& value) {
  return select(value > 0.0, value, T(NAN));
}

/// `value` where the condition holds and zero elsewhere, even if it is not finite there.
template <class S>
HWY_INLINE Lanes<S> only(Mask<S> condition, std::type_identity_t<Lanes<S>> value) {
  return hn::IfThenElseZero(condition.raw, value.raw);
}

/// For each mask of `Count` lanes, the numbers of those that are set.
template <class Index, int Count>
constexpr auto kSetLanes = [] {
  std::array<std::array<Index, Count>, 1 << Count> table = {};
  for (int mask = 0; mask < 1 << Count; ++mask) {
    for (int lane = 0, next = 0; lane < Count; ++lane) {
      if (mask >> lane & 1) table[mask][next++] = lane;
    }
  }
  return table;
}();

/// The lanes where the condition holds, moved to the front.
template <class S>
HWY_INLINE Lanes<S> packed(Mask<S> condition, Lanes<S> value) {
  if constexpr (Lanes<S>::kCount > 8) {
    return hn::Compress(value.raw, condition.raw);
  } else {  // Here Highway 1.0's own copies its table to the stack at each call.
    const typename Lanes<S>::Tag tag;
    std::uint8_t bits[8];
    hn::StoreMaskBits(tag, condition.raw, bits);
    const auto& lanes = kSetLanes<hwy::MakeSigned<S>, Lanes<S>::kCount>[bits[0]];
    return hn::TableLookupLanes(value.raw, hn::SetTableIndices(tag, lanes.data()));
  }
}

template <class T>
using Vector3 = std::array<T, 3>;

template <class T, std::size_t N>
HWY_INLINE T dot(const std::array<T, N>& a, const std::array<T, N>& b) {
  T sum = a[0] * b[0];
#pragma GCC unroll 16
  for (std::size_t i = 1; i < N; ++i) sum += a[i] * b[i];
  return sum;
}

template <class T>
HWY_INLINE Vector3<T> cross(const Vector3<T>& a, const Vector3<T>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class T, std::size_t N>
HWY_INLINE std::array<T, N> scaled(std::array<T, N> a, T factor) {
  for (T& value : a) value = value * factor;
  return a;
}

template <class T, std::size_t N>
HWY_INLINE std::array<T, N> normalized(const std::array<T, N>& a) {
  return scaled(a, 1.0 / sqrt(dot(a, a)));
}

/// a + factor * b.
template <class T, std::size_t N>
HWY_INLINE std::array<T, N> add_scaled(std::array<T, N> a, T factor, const std::array<T, N>& b) {
  for (std::size_t i = 0; i < N; ++i) a[i] += factor * b[i];
  return a;
}

/// The product of a row-major 3x3 matrix and a vector. A last entry of 1 costs nothing.
template <class T>
HWY_INLINE Vector3<T> product(const T* m, const Vector3<T>& v) {
  return {m[0] * v[0] + (m[1] * v[1] + m[2] * v[2]), m[3] * v[0] + (m[4] * v[1] + m[5] * v[2]),
          m[6] * v[0] + (m[7] * v[1] + m[8] * v[2])};
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
