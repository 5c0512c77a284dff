# An agent reads one `sensor` of the body through its `modules`. It idles if the rig lacks that.
eye:
  use: eye
  sensor: camera
  actuator:
    speed: 1.0  # the share of the rig's speed limits. The slowest actuator sets the pace
  modules:
    vision:
      use: vision
      num_patches: 256  # each gives one percept a tick
      patch_resolution: 1.0  # a fraction of the camera's resolution
finger:
  use: finger
  sensor: finger
  actuator:  # without it, the finger does not reach out
    speed: 1.0
  modules:
    touch:
      use: touch
      num_patches: 20
      patch_area: 0.05  # square centimetres
      pressure_threshold: 0.1  # newtons at which a touch is firm
ear:
  use: ear
  sensor: microphone
  modules:
    sound:
      use: sound
      num_patches: 15  # frequency bands that watch for knocks
      frequency_range: [20.0, 20000.0]  # Hz
      sensitivity: 0.8  # from 0 to 1
