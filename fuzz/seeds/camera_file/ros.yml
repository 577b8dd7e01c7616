height: &h 480
width: 640
distortion_model: "plumb_bob"
D: [-0.1, 0.01, 0.0, 0.0, 0.0]
K: [500, 0, 320, 0, 500, 240, 0, 0, 1]
roi:
  height: *h
  width: 0
---
