# A camera in someone's hand. With no URDF, it goes wherever it is asked to.
workspace: {centre: [0.7, 0, 0.04]}
camera: {min_range: 0.15, field_of_view: 60}
