#pragma once

#include "tiepoint/estimate/linear/search.h"
#include "tiepoint/ransac/scale_free.h"

namespace tiepoint {

/// Whether `flat` is an answer for the rows. Unless its consensus `stands_out` from the other rows,
/// it has to explain most of them by more than chance. A hyperplane also has to be thin beside its
/// extent; one whose inliers lie in fewer dimensions is degenerate.
Status verdict(const Subset& subset, const LinearTask& task, const Flat& flat, const Mixture& noise,
               int freedoms, bool stands_out);

}  // namespace tiepoint
