<system version="1">
  <cpu numaid="0" arch="x86_64">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:11:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
        <gpu dev="1" sm="70">
          <nvlink target="0000:12:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:12:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
        <gpu dev="0" sm="70">
          <nvlink target="0000:11:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:8a:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:13:00.0" class="0x020700" link_speed="16 GT/s" link_width="16">
        <nic><net name="ib0" speed="100000"/></nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1">  <!-- a narrow slot -->
    <pci busid="0000:8A:00.0" class="0x030200" link_speed="8 GT/s" link_width="8">
      <gpu dev="2" sm="70">
        <nvlink target="0000:12:00.0" count="1" tclass="0x030200"/>
      </gpu>
    </pci>
  </cpu>
</system>
