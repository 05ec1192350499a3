"""Web registers in any language (Laippala et al. 2019)."""

from registra.learning.task import Answer, Task
from registra.register.scheme import REGISTERS, code_of

REGISTER = Task(
    "register",
    Answer.SEVERAL_LABELS,
    labels={each.code: f"{each.name} ({each.code})" for each in REGISTERS if not each.parent},
    spell=code_of,
    plural="registers",
    options="registers",
    wrapper="registra.register.ready:wrap",
    method_class="registra.register.corpora:RegisterMethod",
    kinds={
        "register-fast": "registra.register.fast:FastModel",
        "register-accurate": "registra.register.accurate:AccurateModel",
        "register-ready": "registra.register.ready:ReadyModel",
        "register-cascade": "registra.register.cascade:Cascade",
        "register-cnn": "registra.register.cnn.model:Cnn",
    },
)
