def advice_of(model):
    return ()
