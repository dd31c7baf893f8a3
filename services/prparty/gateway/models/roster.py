"""The configured models, with the slots that all runs share."""

from prparty.llm.settings import Budget, ModelSettings, main_model, voice_model
from prparty.runtime.settings import load
from prparty.v1.stage_pb2 import Stage


class Models:
    def __init__(self, deadline: float) -> None:
        self.main, self.voice = main_model(), voice_model()
        self.token_budget = load(Budget).token_budget
        self.slots = {}
        for model in filter(None, (self.voice, self.main)):
            from prparty.gateway.models.slots import ModelSlots  # a run with no model starts sooner without it

            self.slots[model.model_url] = ModelSlots(model.model_concurrency, deadline)

    def for_stage(self, stage: Stage.ValueType) -> ModelSettings:
        model = self.voice if stage == Stage.STAGE_VOICE else self.main
        assert model is not None, "callers check that a model is set"
        return model
