from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from core.access import Right
from core.views.base import Crumbs, FormPage, Page
from inventory.models import Fabric
from provisioning.files import actions, exporting

MOST_BYTES = 20 * 2**20
SHOWN_DIFFERENCES = 200


class Download(Page):
    queryset = Fabric.objects.all()

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        return exporting.download(self.actor, self.object)


class FileForm(forms.Form):
    file = forms.FileField(required=False, help_text="YAML or JSON, as downloaded from a fabric's page.")
    # What was previewed, so that it need not be chosen again.
    previewed = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    prune = forms.BooleanField(required=False, label="Remove inventory that the file omits")

    def clean(self) -> dict[str, Any]:
        upload: UploadedFile[bytes] | None = self.cleaned_data.get("file")
        if upload and (upload.size or 0) > MOST_BYTES:
            self.add_error("file", f"The file is larger than {MOST_BYTES // 2**20} MB.")
        elif upload:
            try:
                self.cleaned_data["previewed"] = upload.read().decode("utf-8-sig")
            except UnicodeDecodeError:
                self.add_error("file", "The file is not UTF-8 text. Save it as UTF-8.")
        elif not self.cleaned_data.get("previewed") and "file" not in self.errors:
            self.add_error("file", "Choose a file.")
        return self.cleaned_data


class Upload(FormPage):
    title = "Apply a fabric's file"
    intro = (
        "You see what would differ first. No device is written to until its change is approved and applied."
    )
    template_name = "provisioning/files/upload.html"
    form_class = FileForm
    submit_label = "Preview"

    def crumbs(self) -> Crumbs:
        return [("Fabrics", reverse("fabrics"))]

    def authorise(self) -> None:
        if not self.actor.can_somewhere(Right.OPERATE):
            raise PermissionDenied("This needs the operator or admin role.")

    def perform(self, form: FileForm) -> str | HttpResponse:
        file, prune = form.cleaned_data["previewed"], form.cleaned_data["prune"]
        if "confirmed" not in self.request.POST:
            outcome = actions.plan(self.actor, actions.Request(file=file, prune=prune, store_only=True))
            shown = {"outcome": outcome, "shown": outcome.differences[:SHOWN_DIFFERENCES], "text": file}
            return self.render_to_response(self.get_context_data(form=form, **shown))
        outcome = actions.apply_previewed(
            self.actor, actions.Request(file=file, prune=prune), self.request.POST["confirmed"]
        )
        if outcome.stored:
            messages.success(self.request, "The file is stored.")
        if outcome.unread:
            messages.warning(
                self.request,
                f"{len(outcome.unread)} of its devices have not been read, so no change was planned. "
                "Store their credentials' secrets and confirm their keys, then apply the file again.",
            )
        return (
            outcome.change.get_absolute_url() if outcome.change else reverse("fabric", args=[outcome.fabric])
        )
