"""Types rows into a workbook's calculator, in one running LibreOffice. It runs on the Python that has `uno`.

Arguments: the program, the workbook, a folder, and any sheets that get a row for a title. Standard input has the rows,
and the output what the calculator shows.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException


def connect(address):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstanceWithContext("com.sun.star.bridge.UnoUrlResolver", local)
    for _ in range(600):
        try:
            context = resolver.resolve(f"uno:{address}StarOffice.ComponentContext")
            return context.ServiceManager.createInstanceWithContext("com.sun.star.frame.Desktop", context)
        except NoConnectException:
            time.sleep(0.1)
    raise TimeoutError("LibreOffice did not start")


def quotes(document, rows):
    sheet = document.Sheets.getByName("Calculator")
    cursor = sheet.createCursor()
    cursor.gotoEndOfUsedArea(False)
    shown = sheet.getCellRangeByPosition(0, 0, 1, cursor.RangeAddress.EndRow)
    names = [name for name, _ in shown.DataArray]
    fields = names[4 : names.index("", 4)]
    typed = sheet.getCellRangeByPosition(1, 4, 1, 3 + len(fields))
    document.enableAutomaticCalculation(False)
    for row in rows:
        typed.DataArray = tuple(("" if row[name] is None else row[name],) for name in fields)
        document.calculateAll()
        yield {name: "#ERROR" if value is None else value for name, value in shown.DataArray}


def main(program, workbook, folder, *titled):
    address = f"pipe,name=tabserve{os.getpid()};urp;"
    profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
    with subprocess.Popen([program, profile, "--headless", f"--accept={address}"], stdout=sys.stderr) as office:
        desktop = connect(address)
        try:
            hidden = PropertyValue(Name="Hidden", Value=True)
            document = desktop.loadComponentFromURL(Path(workbook).as_uri(), "_blank", 0, (hidden,))
            for title in titled:
                document.Sheets.getByName(title).Rows.insertByIndex(0, 1)
            json.dump(list(quotes(document, json.load(sys.stdin))), sys.stdout)
            document.close(True)
        finally:
            desktop.terminate()
            office.wait(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
