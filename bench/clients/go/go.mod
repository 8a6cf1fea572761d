module read

go 1.23.0

require pinion v0.0.0

replace pinion => ../../../clients/go
