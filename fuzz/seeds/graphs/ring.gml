graph [ directed 1 name "ring"
  node [ id 0 label "a&#246;" pos 0 pos 1 graphics [ x 9 y 9 ] ]
  node [ id 1 label "b" lat 3.0 lon 4E0 capacity +INF tier "fog" ]
  edge [ source 1 target 0 weight 3 bandwidth 10 ]
  edge [ source 0 target 1 delay "2ms" ]
]
=====
{"columns": {"rtt": "weight"}, "unit": "s"}
