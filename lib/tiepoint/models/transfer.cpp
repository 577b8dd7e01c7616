#include "tiepoint/models/transfer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tiepoint/models/transfer.cpp"
#include <hwy/foreach_target.h>

#include "tiepoint/models/transfer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

std::unique_ptr<Problem> make_transfer(TransferModel map, const Dataset& data,
                                       const TransferSetup& setup) {
  if (map == TransferModel::homography) return make_problem(data, Homography{{setup}});
  if (map == TransferModel::affine) return make_problem(data, Affine{{setup}});
  if (map == TransferModel::similarity) return make_problem(data, Similarity{{setup}});
  return make_problem(data, Rotation{{setup}});
}

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tiepoint {

HWY_EXPORT(make_transfer);

std::unique_ptr<Problem> transfer_problem(TransferModel map, const Dataset& data,
                                          const TransferSetup& setup) {
  return HWY_DYNAMIC_DISPATCH(make_transfer)(map, data, setup);
}

}  // namespace tiepoint
#endif
