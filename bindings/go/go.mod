module dynet-rs/dynet

go 1.26
