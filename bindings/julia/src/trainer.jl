function Trainer(model::Model, method::Symbol=:sgd; changes...)
    trainer = Trainer(create(Raw.dy_trainer, Raw.dy_trainer_new, model, to_choice(Raw.dy_methods, method)))
    set_options!(trainer; changes...)
    return trainer
end

Trainer(use::Function, model::Model, method::Symbol=:sgd; changes...) = closing(use, Trainer(model, method; changes...))

describe(trainer::Trainer) = "learning_rate=$(options(trainer).learning_rate)"

"A trainer's settings, as a named tuple."
function options(trainer::Trainer)
    current = fetch_output(Raw.dy_trainer_options, Raw.dy_trainer_get_options, trainer)
    names = fieldnames(Raw.dy_trainer_options)
    return NamedTuple{names}(map(name -> getfield(current, name), names))
end

"""
    set_options!(trainer; learning_rate, clipping, clip_threshold, ...)

Changes some settings, unless one is out of range. They are the fields of `DyNet.Raw.dy_trainer_options`.
"""
function set_options!(trainer::Trainer; changes...)
    current = options(trainer)
    for name in keys(changes)
        haskey(current, name) || throw(ArgumentError("`$name` is not one of $(join(keys(current), ", "))"))
    end
    attempt(Raw.dy_trainer_set_options, trainer, Ref(Raw.dy_trainer_options(merge(current, changes)...)))
end
