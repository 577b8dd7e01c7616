cam0:
  camera_model: pinhole
  intrinsics: [300, 301, 320.5, 240.5]
  distortion_model: equidistant
  distortion_coeffs: [0.01, -0.002, 0.001, 0]
  resolution: [640, 480]
