# Models, their parameters and their files.

Model() = Model(create(Raw.dy_model, Raw.dy_model_new))
Model(use::Function) = closing(use, Model())

"The full name of a collection, such as `/encoder/`, or of a parameter."
name(model::Model) = invoke_held(unsafe_string ∘ Raw.dy_model_name, model)
name(param::Parameter) = invoke_held(unsafe_string ∘ Raw.dy_param_name, param)

describe(model::Model) = "$(repr(name(model))), $(param_count(model)) parameters"
describe(param::Parameter) = "$(repr(name(param))), $(join(size(param), "×"))"

"""
How a parameter starts: [`glorot`](@ref), [`uniform`](@ref), [`normal`](@ref) or [`orthogonal`](@ref). In its place
can stand one number for every value, an array of them all, or `LinearAlgebra.I`.
"""
struct Init
    kind::Raw.dy_init_kinds
    a::Float32
    b::Float32
    values::Array{Float32}
end

Init(kind::Raw.dy_init_kinds, a::Real=0, b::Real=0) = Init(kind, a, b, Float32[])
Init(init::Init) = init
Init(number::Real) = Init(Raw.DY_INIT_CONSTANT, number)
Init(values::Constant) = Init(Raw.DY_INIT_VALUES, 0, 0, to_floats(values))
Init(scaling::LinearAlgebra.UniformScaling) =
    isone(scaling.λ) ? Init(Raw.DY_INIT_IDENTITY) : throw(ArgumentError("a multiple of I cannot start a parameter"))

"Glorot's uniform range times a gain."
glorot(gain::Real=1) = Init(Raw.DY_INIT_GLOROT, gain)

"Values spread evenly from `low` to `high`."
uniform(low::Real, high::Real) = Init(Raw.DY_INIT_UNIFORM, low, high)

"Values from a normal distribution."
normal(mean::Real=0, deviation::Real=1) = Init(Raw.DY_INIT_NORMAL, mean, deviation)

"A random matrix with orthonormal columns, or rows if it is wide, times a gain."
orthogonal(gain::Real=1) = Init(Raw.DY_INIT_ORTHOGONAL, gain)

function check_size(values::AbstractArray, expected::Tuple)
    size(values) == expected || throw(DimensionMismatch("the values have size $(size(values)), not $expected"))
end

"Gives `use` the C form of how a parameter of this size starts."
function with_init(use, start, sizes::Tuple)
    start isa AbstractArray && check_size(start, sizes)
    (; kind, a, b, values) = Init(start)
    return GC.@preserve values use(Ref(Raw.dy_init(Int32(kind), a, b, pointer(values), length(values))))
end

"""
    add_parameter!(model, size; init=DyNet.glorot(), name="")

Adds a parameter. A name may not hold `/` or `_`; one that is empty or repeated gets a number.
See [`DyNet.Init`](@ref).
"""
function add_parameter!(model::Model, sizes::Sizes; init=glorot(), name::AbstractString="")
    return with_init(init, (sizes...,)) do init
        Parameter(create(Raw.dy_param, Raw.dy_model_add_parameter, model, to_text(name), Ref(to_shape(sizes)), init))
    end
end

"""
    add_lookup_table!(model, rows => size; init=DyNet.glorot(), name="")

Adds a table of `rows` tensors of this size, for [`lookup`](@ref). As an array, its last axis counts the rows.
"""
function add_lookup_table!(model::Model, (rows, sizes)::Pair{<:Integer,<:Sizes}; init=glorot(), name::AbstractString="")
    arguments = (model, to_text(name), to_integer(Csize_t, :rows, rows), Ref(to_shape(sizes)))
    return with_init(init, (sizes..., rows)) do init
        Parameter(create(Raw.dy_param, Raw.dy_model_add_lookup_table, arguments..., init))
    end
end

"Adds a collection whose parameters belong to `model` too."
add_subcollection!(model::Model, name::AbstractString="") =
    Model(create(Raw.dy_model, Raw.dy_model_add_subcollection, model, to_text(name)))

"The parameters and tables of a model, those of sub-collections included, in order of creation."
parameters(model::Model) =
    [Parameter(create(Raw.dy_param, Raw.dy_model_param_at, model, i - 1)) for i in 1:param_count(model)]

shape_of(param::Parameter) = fetch_output(Raw.dy_shape, Raw.dy_param_shape, param)

function read_whole(raw, param::Parameter)
    to = Array{Float32}(undef, size(param))
    attempt(raw, param, 0, counted(to)...)
    return to
end

value(param::Parameter) = read_whole(Raw.dy_param_get_values, param)
gradient(param::Parameter) = read_whole(Raw.dy_param_get_gradient, param)

"Replaces all the values by an array of the same size. A graph that has read the old ones keeps seeing them."
function set_values!(param::Parameter, values::Constant)
    check_size(values, size(param))
    attempt(Raw.dy_param_set_values, param, 0, counted(to_floats(values))...)
end

"Starts the values again. See [`DyNet.Init`](@ref)."
initialize!(param::Parameter, init=glorot()) =
    with_init(init -> attempt(Raw.dy_param_initialize, param, init), init, size(param))

"""
    save(model, path; format=:text)
    save(model, io; format=:text)

Writes all the parameters, as DyNet's `:text` or as `:safetensors`. The old file at `path` is replaced atomically,
and stays on a failure.
"""
save(model::Model, path::AbstractString; format::Symbol=:text) =
    attempt(Raw.dy_model_save, model, to_text(path), to_choice(Raw.dy_formats, format, "format_"))

function save(model::Model, io::IO; format::Symbol=:text)
    write(io, fetch_bytes(Raw.dy_model_to_bytes, model, to_choice(Raw.dy_formats, format, "format_")))
    return nothing
end

"""
    populate!(model, path; key="")
    populate!(model, io)

Replaces the values and gradients of all the parameters by those in a file of either format, or by its entries under
a key such as `/encoder`. A failure changes nothing.
"""
function populate!(model::Model, path::AbstractString; key::AbstractString="")
    isempty(key) && return attempt(Raw.dy_model_populate, model, to_text(path))
    closing(create(Raw.dy_loader, Raw.dy_loader_open, to_text(path))) do loader
        attempt(Raw.dy_loader_populate_model, loader, model, to_text(key))
    end
end

populate!(model::Model, io::IO) = attempt(Raw.dy_model_populate_from_bytes, model, counted(read(io))...)
