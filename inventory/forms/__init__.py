from inventory.forms.profiles import ProfileForm

__all__ = ["ProfileForm"]
