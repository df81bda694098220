# The SMAC battles. An army is a list of [type, count, x, y] in the order the game creates it.
# The enemy attack-moves to `goal`: a point, or a random point of the segment between two.
# `ally_types` and `enemy_types` give the order of the type one-hot on maps that have one.
3m:
  episode_limit: 60
  terrain: strip
  allies: [[marine, 3, 9, 16]]
  enemies: [[marine, 3, 23, 16]]
  goal: [[9, 16]]
8m:
  episode_limit: 120
  terrain: strip
  allies: [[marine, 8, 9, 16]]
  enemies: [[marine, 8, 23, 16]]
  goal: [[9, 16]]
25m:
  episode_limit: 150
  terrain: strip
  allies: [[marine, 25, 9, 16]]
  enemies: [[marine, 25, 23, 16]]
  goal: [[9, 16]]
4m_vs_5m:
  episode_limit: 70
  terrain: strip
  allies: [[marine, 4, 9, 16]]
  enemies: [[marine, 5, 23, 16]]
  goal: [[9, 16]]
5m_vs_6m:
  episode_limit: 70
  terrain: strip
  allies: [[marine, 5, 9, 16]]
  enemies: [[marine, 6, 23, 16]]
  goal: [[9, 16]]
8m_vs_9m:
  episode_limit: 120
  terrain: strip
  allies: [[marine, 8, 9, 16]]
  enemies: [[marine, 9, 23, 16]]
  goal: [[9, 16]]
10m_vs_11m:
  episode_limit: 150
  terrain: strip
  allies: [[marine, 10, 9, 16]]
  enemies: [[marine, 11, 23, 16]]
  goal: [[9, 16]]
27m_vs_30m:
  episode_limit: 180
  terrain: strip
  allies: [[marine, 27, 9, 16]]
  enemies: [[marine, 30, 23, 16]]
  goal: [[9, 16]]
MMM:
  episode_limit: 150
  terrain: strip
  allies: [[marine, 7, 9, 16], [marauder, 2, 9, 16], [medivac, 1, 9, 16]]
  enemies: [[marine, 7, 23, 16], [marauder, 2, 23, 16], [medivac, 1, 23, 16]]
  goal: [[9, 16]]
  ally_types: [marauder, marine, medivac]
  enemy_types: [marauder, marine, medivac]
MMM2:
  episode_limit: 180
  terrain: strip
  allies: [[marine, 7, 9, 16], [marauder, 2, 9, 16], [medivac, 1, 9, 16]]
  enemies: [[marine, 8, 23, 16], [marauder, 3, 23, 16], [medivac, 1, 23, 16]]
  goal: [[9, 16]]
  ally_types: [marauder, marine, medivac]
  enemy_types: [marauder, marine, medivac]
2s3z:
  episode_limit: 120
  terrain: strip
  allies: [[stalker, 2, 9, 16], [zealot, 3, 9, 16]]
  enemies: [[stalker, 2, 23, 16], [zealot, 3, 23, 16]]
  goal: [[9, 16]]
  ally_types: [stalker, zealot]
  enemy_types: [zealot, stalker]
3s5z:
  episode_limit: 150
  terrain: strip
  allies: [[stalker, 3, 9, 16], [zealot, 5, 9, 16]]
  enemies: [[stalker, 3, 23, 16], [zealot, 5, 23, 16]]
  goal: [[9, 16]]
  ally_types: [stalker, zealot]
  enemy_types: [zealot, stalker]
3s5z_vs_3s6z:
  episode_limit: 170
  terrain: strip
  allies: [[stalker, 3, 9, 16], [zealot, 5, 9, 16]]
  enemies: [[stalker, 3, 23, 16], [zealot, 6, 23, 16]]
  goal: [[9, 16]]
  ally_types: [stalker, zealot]
  enemy_types: [zealot, stalker]
3s_vs_3z:
  episode_limit: 150
  terrain: open
  allies: [[stalker, 3, 9, 16]]
  enemies: [[zealot, 3, 23, 16]]
  goal: [[9, 16]]
3s_vs_4z:
  episode_limit: 200
  terrain: open
  allies: [[stalker, 3, 9, 16]]
  enemies: [[zealot, 4, 23, 16]]
  goal: [[9, 16]]
3s_vs_5z:
  episode_limit: 250
  terrain: open
  allies: [[stalker, 3, 9, 16]]
  enemies: [[zealot, 5, 23, 16]]
  goal: [[9, 16]]
1c3s5z:
  episode_limit: 180
  terrain: strip
  allies: [[colossus, 1, 9, 16], [stalker, 3, 9, 16], [zealot, 5, 9, 16]]
  enemies: [[colossus, 1, 23, 16], [stalker, 3, 23, 16], [zealot, 5, 23, 16]]
  goal: [[9, 16]]
  ally_types: [colossus, stalker, zealot]
  enemy_types: [colossus, stalker, zealot]
2m_vs_1z:
  episode_limit: 150
  terrain: octagon
  allies: [[marine, 1, 13, 12], [marine, 1, 19, 12]]
  enemies: [[zealot, 1, 16, 19]]
  goal: [[13, 12], [19, 12]]
corridor:
  episode_limit: 400
  terrain: corridor
  allies: [[zealot, 6, 19.0397, 19.1198]]
  enemies: [[zergling, 24, 27.91, 28.24]]
  goal: [[4.47, 4.3298]]
6h_vs_8z:
  episode_limit: 150
  terrain: small_octagon
  allies: [[hydralisk, 6, 14.5998, 9.49]]
  enemies: [[zealot, 8, 14.41, 16.7597]]
  goal: [[14.5998, 9.49]]
2s_vs_1sc:
  episode_limit: 300
  terrain: pentagon
  allies: [[stalker, 1, 11.1208, 10.338], [stalker, 1, 16.976, 10.3662]]
  enemies: [[spine_crawler, 1, 13.92, 20.0397]]
so_many_baneling:
  episode_limit: 100
  terrain: diagonal
  allies: [[zealot, 7, 11.469, 12.0234]]
  enemies: [[baneling, 32, 27.91, 28.24]]
  goal: [[4.47, 4.3298]]
bane_vs_bane:
  episode_limit: 200
  terrain: octagon
  allies: [[zergling, 20, 16, 11], [baneling, 4, 16, 8]]
  enemies: [[zergling, 20, 16, 21], [baneling, 4, 16, 24]]
  goal: [[16, 8]]
  ally_types: [baneling, zergling]
  enemy_types: [baneling, zergling]
2c_vs_64zg:
  episode_limit: 400
  terrain: plateau
  allies: [[colossus, 2, 16, 16]]
  enemies: [[zergling, 64, 16, 9]]
  goal: [[16, 16]]
  hunts: true  # the order names the colossi, so the enemy follows them anywhere
