nodes: nodes.csv
=====
streams: [{name: s, schema: [ts], sources: [a]}]
sinks: [b]
=====
id,lat,lon,site
a,1,2,oslo
b,3,4,rome
