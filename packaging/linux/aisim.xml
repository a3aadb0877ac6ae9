<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-aisim-study">
    <comment>aisim study</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.aisim"/>
    <icon name="aisim"/>
  </mime-type>
</mime-info>
