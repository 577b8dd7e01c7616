#pragma once

#include "results.h"
#include "tiepoint/estimate/linear.h"

namespace tiepoint::python {

/// From the keywords of a linear fit, `threads` among them.
FitOptions to_fit_options(const nb::dict& keywords);

/// From None or a direction, and None or an angle.
std::optional<Facing> to_facing(nb::handle normal, std::optional<double> within);

}  // namespace tiepoint::python
