stan_add_proto(STANCaffeSchema caffe.proto)

target_link_libraries(STANImport PRIVATE STANCaffeSchema)
target_sources(STANImport PRIVATE
  Blobs.cpp
  Caffe.cpp
  DataLayers.cpp
  ElementwiseLayers.cpp
  Files.cpp
  LearnedLayers.cpp
  LossLayers.cpp
  Net.cpp
  NetBuilder.cpp
  Parameters.cpp
  Prototxt.cpp
  Screen.cpp
  ShapingLayers.cpp
  Solver.cpp
  WindowLayers.cpp)
