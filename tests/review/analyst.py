"""Using the page as a person would."""

import pytest
from playwright.sync_api import expect

LONG = 240_000


class Mouse:
    def __init__(self, page):
        self.page = page

    def press(self, control):
        control.click()

    def write(self, control, text):
        control.click(click_count=3)
        self.page.keyboard.type(text)

    def choose(self, control, option):
        control.select_option(option)

    def open(self, column):
        self.page.locator("#columns").get_by_text(column, exact=True).click()


class Keyboard(Mouse):
    """Reaches every control with Tab."""

    def reach(self, control):
        way = """(node) => node === document.activeElement ? null :
            node.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING
                ? "Shift+Tab" : "Tab"
        """
        handle = control.element_handle()
        for _ in range(300):
            if not (key := handle.evaluate(way)):
                return
            self.page.keyboard.press(key)
        pytest.fail(f"Tab does not reach {control}")

    def press(self, control):
        self.reach(control)
        self.page.keyboard.press("Space")

    def write(self, control, text):
        self.reach(control)
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(text)

    def choose(self, control, option):
        self.reach(control)
        self.page.keyboard.type(option)

    def open(self, column):
        self.reach(self.page.locator("#filter"))
        self.page.keyboard.type(f"{column}\n")


class Analyst:
    def __init__(self, hands):
        self.hands, self.page = hands, hands.page

    def control(self, name):
        return self.page.get_by_label(name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def open(self, column):
        self.hands.open(column)
        expect(self.page.locator("#view h2").first).to_contain_text(column)

    def act(self, control):
        """Presses it, and waits for the refit to be shown."""
        with self.page.expect_response(lambda response: response.request.method == "POST", timeout=LONG) as answer:
            self.hands.press(self.button(control) if isinstance(control, str) else control)
        assert answer.value.ok, answer.value.text()
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false")

    def enter(self, name, text, button):
        self.hands.write(self.control(name), text)
        self.act(button)

    def edges(self, name):
        return self.control(f"Edges of {name}").input_value().split(", ")

    def cells(self):
        boxes = self.page.get_by_label("Value of ").evaluate_all(
            "(all) => all.map((box) => [box.ariaLabel, box.value])"
        )
        return {label: float(value) for label, value in boxes}
