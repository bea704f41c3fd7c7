# Operations written in Julia.

mutable struct CustomNode
    const forward::Any
    const backward::Any
    const size::Tuple
    # The last failure, which must outlive the callback that returns it.
    message::String
end

# The nodes that the library points to. Finalizers remove them, so the lock is one that never yields.
const CUSTOM_NODES = IdSet{CustomNode}()
const CUSTOM_NODES_LOCK = Threads.SpinLock()

forget(node::CustomNode) = (@lock CUSTOM_NODES_LOCK delete!(CUSTOM_NODES, node); nothing)

# Copies, so that a function that keeps its arguments comes to no harm.
copy_tensor((; shape, values)::Raw.dy_tensor) = copy(unsafe_wrap(Array, values, array_size(shape)))
copy_tensors(tensors::Ptr{Raw.dy_tensor}, count) = [copy_tensor(unsafe_load(tensors, i)) for i in 1:count]

# The task that is inside a pass on each thread.
const PASSING_TASK = OncePerThread{Base.RefValue{Union{Task,Nothing}}}(() -> Ref{Union{Task,Nothing}}(nothing))

"""
The library's locks belong to a thread, and nest. So if `pass` yields, as printing does, its task must come back to
this thread, and no other task's pass may start here meanwhile.
"""
function on_this_thread(pass)
    task, passing = current_task(), PASSING_TASK()
    outer, was_sticky = passing[], task.sticky
    outer in (nothing, task) || error("another task has yielded inside a custom operation on this thread")
    passing[], task.sticky = task, true
    try
        return pass()
    finally
        passing[], task.sticky = outer, was_sticky
    end
end

"Adds what `pass` gives to the library's memory. No exception may unwind into C, so a failure becomes a message."
function run_pass(pass, node::CustomNode, to::Ptr{Float32}, size::Tuple)
    try
        result = on_this_thread(pass)
        values = result isa Real ? [result] : result
        check_size(values, size)
        unsafe_wrap(Array, to, size) .+= values
        return Ptr{UInt8}(0)
    catch failure
        node.message = try
            sprint(showerror, failure)
        catch
            string(nameof(typeof(failure)))
        end
        return pointer(node.message)
    end
end

run_forward(node::CustomNode, _, arguments, count, to) =
    run_pass(() -> Base.invokelatest(node.forward, copy_tensors(arguments, count)...), node, to, node.size)

function run_backward(node::CustomNode, _, arguments, count, result, gradient, position, to)
    run_pass(node, to, array_size(unsafe_load(arguments, position + 1).shape)) do
        Base.invokelatest(node.backward, Int(position) + 1, copy(unsafe_wrap(Array, gradient, node.size)),
            copy_tensor(unsafe_load(result)), copy_tensors(arguments, count)...)
    end
end

"""
    custom(forward, xs...; size, backward=nothing, batch=1, name="custom")

A node whose value is `forward(arrays...)`, an array of this size, where `arrays` are the [`value`](@ref)s of `xs`.
`backward(i, gradient, result, arrays...)` gives the gradient of `xs[i]` from that of the result. They run while the
graph is evaluated, and may not use it. An exception in them ends the evaluation with a `DyNetError`. While one has
yielded, other tasks on its thread can neither run custom operations nor change its weights.
"""
function custom(forward, x::Expression, xs::Expression...; size::Sizes, backward=nothing, batch::Integer=1,
        name::AbstractString="custom")
    shape, text, ids = to_shape(size, batch), to_text(name), to_ids([x, xs...])
    node = CustomNode(forward, backward, array_size(shape), "")
    on_forward = @cfunction(run_forward, Ptr{UInt8}, (Ref{CustomNode}, Ptr{Cvoid}, Ptr{Raw.dy_tensor}, Csize_t,
        Ptr{Float32}))
    on_backward = @cfunction(run_backward, Ptr{UInt8}, (Ref{CustomNode}, Ptr{Cvoid}, Ptr{Raw.dy_tensor}, Csize_t,
        Ptr{Raw.dy_tensor}, Ptr{Float32}, Csize_t, Ptr{Float32}))
    callbacks = (on_forward, backward === nothing ? C_NULL : on_backward, @cfunction(forget, Cvoid, (Ref{CustomNode},)))
    return add_node(x.graph) do graph
        @lock CUSTOM_NODES_LOCK push!(CUSTOM_NODES, node)
        described = Raw.dy_custom_node(pointer(text), pointer_from_objref(node), 0, callbacks...)
        GC.@preserve text Raw.dy_custom(graph, Ref(described), counted(ids)..., Ref(shape))
    end
end
