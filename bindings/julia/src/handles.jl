# Owning C objects, and calling the library on them.

"""
    DyNetError(kind, message)

A call that the library refused. `kind` is `:invalid_argument`, `:stale_expression`, `:invalid_state`, `:not_finite`,
`:out_of_memory`, `:internal`, `:callback`, `:file` or `:closed`.
"""
struct DyNetError <: Exception
    kind::Symbol
    message::String
end

Base.showerror(io::IO, failure::DyNetError) = print(io, "DyNetError: ", failure.message)

"`DY_VANILLA_LSTM` is `:vanilla_lstm`."
short_name(member::Enum) = Symbol(lowercase(chopprefix(string(member), "DY_")))

@noinline function throw_error(status::Ptr{Raw.dy_error}, note::String="")
    kind, message = Raw.dy_error_kind(status), unsafe_string(Raw.dy_error_message(status))
    Raw.dy_error_free(status)
    throw(DyNetError(short_name(Raw.dy_error_kinds(kind)), message * note))
end

# The bit of `users` that closing sets.
const CLOSED = 1 << 30

"Owns a C object, and counts the calls that are using it, so that closing never frees it under one of them."
mutable struct Handle{P}
    const object::P
    @atomic users::Int

    Handle(object::P) where {P} = finalizer(close, new{P}(object, 0))
end

free(object::Ptr{Raw.dy_graph}) = Raw.dy_graph_free(object)
free(object::Ptr{Raw.dy_model}) = Raw.dy_model_free(object)
free(object::Ptr{Raw.dy_param}) = Raw.dy_param_free(object)
free(object::Ptr{Raw.dy_trainer}) = Raw.dy_trainer_free(object)
free(object::Ptr{Raw.dy_softmax_layer}) = Raw.dy_softmax_layer_free(object)
free(object::Ptr{Raw.dy_dict}) = Raw.dy_dict_free(object)
free(object::Ptr{Raw.dy_embeddings}) = Raw.dy_embeddings_free(object)
free(object::Ptr{Raw.dy_clusters}) = Raw.dy_clusters_free(object)
free(object::Ptr{Raw.dy_loader}) = Raw.dy_loader_free(object)
free(object::Ptr{Raw.dy_bytes}) = Raw.dy_bytes_free(object)
free(objects::Vector) = foreach(free, objects)

Base.isopen(handle::Handle) = (@atomic handle.users) & CLOSED == 0

function Base.close(handle::Handle)
    before, _ = @atomic handle.users | CLOSED
    before == 0 && free(handle.object)
    return nothing
end

# A copy would outlive the object.
Base.deepcopy_internal(::Handle, ::IdDict) = throw(ArgumentError("a DyNet handle cannot be copied"))

"Starts a use, and tells whether it could."
function enter(handle::Handle)
    while true
        users = @atomic handle.users
        users & CLOSED == 0 || return false
        (@atomicreplace handle.users users => users + 1).success && return true
    end
end

leave(handle::Handle) = (@atomic handle.users -= 1) == CLOSED ? free(handle.object) : nothing

"Something that has a `handle`. `close` frees it at once; otherwise the garbage collector does."
abstract type Resource end

Base.close(resource::Resource) = close(resource.handle)
Base.isopen(resource::Resource) = isopen(resource.handle)
Base.broadcastable(resource::Resource) = Ref(resource)

# `ccall` keeps what `cconvert` gives alive until it returns.
Base.cconvert(::Type{<:Ptr}, resource::Resource) = resource.handle
Base.unsafe_convert(::Type{Ptr{T}}, handle::Handle{Ptr{T}}) where {T} = isopen(handle) ? handle.object : Ptr{T}(0)

"Gives `use(resource)`, and closes the resource whatever happens."
function closing(use, resource)
    try
        return use(resource)
    finally
        close(resource)
    end
end

enter(resource::Resource) = enter(resource.handle)
enter(_) = true
leave(resource::Resource) = leave(resource.handle)
leave(_) = nothing
to_c(resource::Resource) = resource.handle.object
to_c(handle::Handle) = handle.object
to_c(other) = other

@noinline function refuse_closed(arguments::Tuple, entered::Tuple)
    foreach((argument, has_entered) -> has_entered && leave(argument), arguments, entered)
    throw(DyNetError(:closed, "the $(nameof(typeof(arguments[findfirst(!, entered)]))) is closed"))
end

"Calls `raw` while the handles among the arguments are held. They are converted already, so it does not throw."
@inline function invoke_held(raw::F, arguments::Vararg{Any,N}) where {F,N}
    entered = map(enter, arguments)
    all(entered) || refuse_closed(arguments, entered)
    result = raw(map(to_c, arguments)...)
    map(leave, arguments)
    return result
end

"Calls a function that returns a `dy_error`, and throws that."
@inline function attempt(raw::F, arguments::Vararg{Any,N}) where {F,N}
    status = invoke_held(raw, arguments...)
    status == C_NULL || throw_error(status)
    return nothing
end

"Gives what such a function writes through its last parameter."
@inline function fetch_output(::Type{T}, raw::F, arguments::Vararg{Any,N}) where {T,F,N}
    result = Ref{T}()
    attempt(raw, arguments..., result)
    return result[]
end

"Owns the object that such a function makes."
create(::Type{T}, raw, arguments...) where {T} = Handle(fetch_output(Ptr{T}, raw, arguments...))

"The bytes that such a function makes."
fetch_bytes(raw, arguments...) = closing(create(Raw.dy_bytes, raw, arguments...)) do bytes
    copy(unsafe_wrap(Array, Ptr{UInt8}(Raw.dy_bytes_data(bytes)), Raw.dy_bytes_size(bytes)))
end

Base.cconvert(::Type{<:Ptr}, handle::Handle) = handle

from_c(count::Csize_t) = Int(count)
from_c(other) = other
