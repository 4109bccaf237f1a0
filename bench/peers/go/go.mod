module bobbin/bench

go 1.22
