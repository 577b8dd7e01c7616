#include "tiepoint/models/epipolar.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/models/epipolar.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/models/epipolar-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

std::unique_ptr<Problem> make_essential(const Dataset& data, const EssentialSetup& setup) {
  Essential model{{}, setup.slack};
  for (int i = 0; i < 4; ++i) model.metric[i] = setup.pixel[i] * setup.pixel[i];
  return make_problem(data, model);
}

std::unique_ptr<Problem> make_fundamental(const Dataset& data) {
  return make_problem(data, Fundamental{});
}

std::unique_ptr<Problem> make_parallax(const Dataset& data, ParametersView homography) {
  PlaneAndParallax model{};
  std::ranges::copy(homography, model.plane.begin());
  return make_problem(data, model);
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(make_essential);
HWY_EXPORT(make_fundamental);
HWY_EXPORT(make_parallax);

std::unique_ptr<Problem> essential_problem(const Dataset& data, const EssentialSetup& setup) {
  return HWY_DYNAMIC_DISPATCH(make_essential)(data, setup);
}

std::unique_ptr<Problem> fundamental_problem(const Dataset& data) {
  return HWY_DYNAMIC_DISPATCH(make_fundamental)(data);
}

std::unique_ptr<Problem> parallax_problem(const Dataset& data, ParametersView homography) {
  return HWY_DYNAMIC_DISPATCH(make_parallax)(data, homography);
}

}  // namespace tiepoint
#endif
