from center.cards import brains, card_types, typed, updating, workflows

OPERATIONS = (
    card_types.TypeList,
    card_types.TypeShow,
    card_types.TypeCreate,
    card_types.TypeUpdate,
    card_types.TypeDelete,
    typed.CardCreate,
    typed.CardField,
    typed.CardFields,
    updating.CardUpdate,
    brains.BrainCard,
    brains.BrainResolve,
    workflows.WorkflowTemplateCard,
    workflows.WorkflowCard,
    workflows.WorkflowStep,
)
