module pinion

go 1.23.0
