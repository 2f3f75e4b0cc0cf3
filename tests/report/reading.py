"""Reading a page that is open in the browser."""

NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))"


def names(page):
    return page.locator("#ranked tr:visible th a").all_text_contents()


def plotted(page, chart, expression):
    """Scroll to a figure, and read something from what Plotly drew."""
    card = page.locator(f"[data-chart={chart}]")
    card.evaluate("card => card.scrollIntoView()")
    card.locator(".main-svg").first.wait_for()
    page.evaluate(NEXT_FRAME)
    return card.locator(".plot").evaluate(f"({{ data, layout }}) => {expression}")


def draw_everything(page):
    """Draw each figure that the page shows, and return their names."""
    shown = "[data-chart]:not([hidden]):has(.plot:not([hidden]))"
    drawn = page.eval_on_selector_all(shown, "cards => cards.map(card => card.dataset.chart)")
    for chart in drawn:
        assert plotted(page, chart, "data.length")
    return set(drawn)


def reasons(page):
    """What stands in for each figure that has nothing to draw."""
    notes = "[data-chart]:not([hidden]) .absent:not([hidden])"
    read = "notes => notes.map(note => [note.closest('figure').dataset.chart, note.textContent])"
    return dict(page.eval_on_selector_all(notes, read))


def top_of(page, selector):
    return page.locator(selector).first.bounding_box()["y"]
