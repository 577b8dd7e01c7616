%YAML 1.2
---
image_width: 960
image_height: 720
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 900., 0., 483.5, 0., 900., 356.5, 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: [ -0.080000000000000002, 0.02, 0., 0., 0. ]
