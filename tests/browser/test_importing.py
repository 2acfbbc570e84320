import pytest
from playwright.sync_api import expect

from tests.browser.steps import follow, look, press
from tests.inventory.sheets import CABLES, DEVICES, PORTS


@pytest.mark.full
def test_a_sheet_is_corrected_imported_edited_in_bulk_and_searched(serve, sign_in):
    portal = serve()
    fabric = portal.api("POST", "fabrics/", {"name": "Main"})
    portal.api("POST", "credentials/", {"fabric": fabric["id"], "name": "Login", "password": "unused"})
    page = sign_in(portal, "operator")

    def upload(**sheets):
        files = [
            {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": text.encode()}
            for name, text in sheets.items()
        ]
        page.get_by_label("Files").set_input_files(files)
        press(page, "Preview")

    follow(page, "Devices")
    follow(page, "Import")
    look(page, "import-form")
    upload(
        devices=DEVICES.replace("2222", "ssh").replace("windows", "w2k"), ports=PORTS.replace("h1,", "h9,")
    )
    expect(page.get_by_text("3 errors in 5 rows")).to_be_visible()
    look(page, "import-errors")
    follow(page, "Upload again")
    upload(devices=DEVICES, ports=PORTS, cables=CABLES)
    look(page, "import-preview")
    press(page, "Import")
    follow(page, "See the devices")
    look(page, "import-devices")
    follow(page, "Edit these")
    page.get_by_label("Add tags").fill("audited")
    page.get_by_label("h1").uncheck()
    look(page, "bulk-edit")
    press(page, "Save")
    expect(page.get_by_text("Altered 2 of 2 devices.")).to_be_visible()
    follow(page, "pdu")
    look(page, "unmanaged")
    follow(page, "Edit")
    look(page, "unmanaged-edit")
    page.locator("#search").fill("001C.730A.0B01")
    page.locator("#search").press("Enter")
    expect(page.get_by_role("link", name="sw-a Ethernet1/1")).to_be_visible()
    look(page, "search")
    follow(page, "sw-a Ethernet1/1")
    page.locator(".breadcrumbs a").last.click()
    look(page, "undiscovered")

    follow(page, "Imports")
    follow(page, "Import spreadsheets")
    upload(many="Device,Name\n" + "".join(f"pdu,outlet {number}\n" for number in range(2500)))
    look(page, "import-progress")
    press(page, "Import")
    expect(page.get_by_role("link", name="See the devices")).to_be_visible()
    follow(page, "Ports")
    expect(page.get_by_text("of 2,504")).to_be_visible()
    look(page, "ports")
    follow(page, "Imports")
    follow(page, "Export the inventory")
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.suggested_filename == "dropless-main-inventory.xlsx"
