#pragma once

#include "tiepoint/estimate/linear/search.h"

namespace tiepoint {

/// Both kinds of linear fit: search a sample, settle on it, test the result, refit to all rows.
Fit<Flat> fit_flat(const LinearTask& task);

}  // namespace tiepoint
