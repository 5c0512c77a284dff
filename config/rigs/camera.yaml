# A camera that stays where it is, such as on a tripod. In the twin it is 0.4 m above the table.
workspace: {centre: [0.35, 0, 0.04]}
camera: {min_range: 0.15, field_of_view: 70, fixed: true}
