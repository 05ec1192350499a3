"""Web registers in any language (Laippala et al. 2019)."""

KINDS = {
    "register-fast": "registra.register.fast:FastModel",
    "register-accurate": "registra.register.accurate:AccurateModel",
    "register-ready": "registra.register.ready:ReadyModel",
    "register-cascade": "registra.register.cascade:Cascade",
    "register-cnn": "registra.register.cnn:Cnn",
}
