#pragma once

#include "neighbors/quantized/panel_scanner.hpp"

namespace lowdim {

/// Each panel's bounding sphere, in the codes' leading columns.
struct BoundingSpheres {
  Matrix<std::int16_t> centers;
  std::vector<DistanceKey> terms;
  std::vector<float> radii;
  /// |c|² - 2 y·c, for the center c and each of the panel's samples y.
  Matrix<DistanceKey> center_products;
};

/// Selects the queries of a block that must be compared with each panel.
class PanelFilter {
 public:
  virtual ~PanelFilter() = default;

  /// Loads at most `kPanel`² nearby `queries` into `scanner`, and scans every panel that may hold
  /// one of their neighbors. Returns the number of pairs of a query and a panel that were scanned.
  virtual size_t scan_panels(MatrixView<std::int16_t> codes, const Index* queries, size_t count,
                             StagedScanner& scanner) = 0;
};

extern const Kernel<std::unique_ptr<PanelFilter>(
    const CodePanels& panels, const BoundingSpheres& spheres, size_t max_queries)>
    make_panel_filter;

}  // namespace lowdim
