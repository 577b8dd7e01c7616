// Forward-mode automatic differentiation, as by ceres::Jet, with a row to each lane.

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// A value, and its derivatives with respect to `N` variables.
template <class S, std::size_t N>
struct Jet {
  Lanes<S> value;
  std::array<Lanes<S>, N> slopes;

  Jet() = default;
  HWY_INLINE Jet(Lanes<S> value, const std::array<Lanes<S>, N>& slopes)
      : value(value), slopes(slopes) {}
  HWY_INLINE Jet(Lanes<S> constant) : value(constant) {
    for (Lanes<S>& slope : slopes) slope = 0.0;
  }
  HWY_INLINE Jet(double constant) : Jet(Lanes<S>(constant)) {}
};

#define TIEPOINT_JET                \
  template <class S, std::size_t N> \
  HWY_INLINE Jet<S, N>

TIEPOINT_JET operator+(const Jet<S, N>& a, const Jet<S, N>& b) {
  return {a.value + b.value, add_scaled(a.slopes, Lanes<S>(1), b.slopes)};
}
TIEPOINT_JET operator-(const Jet<S, N>& a, const Jet<S, N>& b) {
  return {a.value - b.value, add_scaled(a.slopes, Lanes<S>(-1), b.slopes)};
}
TIEPOINT_JET operator*(const Jet<S, N>& a, const Jet<S, N>& b) {
  return {a.value * b.value, add_scaled(scaled(a.slopes, b.value), a.value, b.slopes)};
}
TIEPOINT_JET operator*(const Jet<S, N>& a, double b) {
  return {a.value * b, scaled(a.slopes, Lanes<S>(b))};
}
TIEPOINT_JET operator/(double a, const Jet<S, N>& b) {
  const Lanes<S> inverse = 1 / b.value;
  return {a * inverse, scaled(b.slopes, -a * inverse * inverse)};
}
TIEPOINT_JET operator/(const Jet<S, N>& a, const Jet<S, N>& b) { return a * (1 / b); }
TIEPOINT_JET operator+=(Jet<S, N>& a, const Jet<S, N>& b) { return a = a + b; }
TIEPOINT_JET if_positive(const Jet<S, N>& a) { return {if_positive(a.value), a.slopes}; }
TIEPOINT_JET sqrt(const Jet<S, N>& a) {
  const Lanes<S> root = sqrt(a.value);
  return {root, scaled(a.slopes, 0.5 / root)};
}

#undef TIEPOINT_JET

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
