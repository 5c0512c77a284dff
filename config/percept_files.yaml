# A percept file carries no noise figures, so these are assumed. Each is one standard deviation.
location_noise: 0.002  # metres
normal_noise_degrees: 2.0
hsv_noise: 0.1  # on each of hue, saturation and value, which run from 0 to 1
