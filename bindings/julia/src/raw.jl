"""
The whole C API under its C names, with C's rules: indices count from 0, and each error and handle is freed once.
A `Graph`, `Model`, `Parameter`, `Trainer` or `SoftmaxLayer` can be passed for its pointer.
"""
module Raw

import Libdl

const SONAME = Sys.isapple() ? "libdynet_rs.dylib" : "libdynet_rs.so.0"

"The path of the library in use."
library::String = SONAME

function find_library()
    haskey(ENV, "DYNET_RS_LIBRARY") && return ENV["DYNET_RS_LIBRARY"]
    if Sys.which("pkg-config") !== nothing
        prefix = readchomp(ignorestatus(`pkg-config --silence-errors --variable=prefix dynet_rs`))
        isempty(prefix) || return joinpath(only(Base.shell_split(prefix)), "lib", SONAME)
    end
    return SONAME
end

function __init__()
    global library = find_library()
    try
        Libdl.dlopen(library)
    catch failure
        error("DyNet cannot load dynet-rs. Set DYNET_RS_LIBRARY to the library's path, or add its pkgconfig folder ",
            "to PKG_CONFIG_PATH. ", sprint(showerror, failure))
    end
end

include("generated_raw.jl")

end
