#include "tiepoint/geometry/rigid.h"

namespace tiepoint {

Rigid Rigid::inverse() const {
  return {rotation.transpose(), -(rotation.transpose() * translation)};
}

}  // namespace tiepoint
