#include "tiepoint/models/reprojection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/models/reprojection.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/models/reprojection-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

std::unique_ptr<Problem> make_reprojection(const Dataset& data, double aspect) {
  return make_problem(data, Reprojection{aspect});
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(make_reprojection);

std::unique_ptr<Problem> reprojection_problem(const Dataset& data, double aspect) {
  return HWY_DYNAMIC_DISPATCH(make_reprojection)(data, aspect);
}

}  // namespace tiepoint
#endif
